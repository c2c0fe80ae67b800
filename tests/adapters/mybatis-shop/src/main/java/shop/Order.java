package shop;

import com.baomidou.mybatisplus.annotation.IdType;
import com.baomidou.mybatisplus.annotation.TableId;
import com.baomidou.mybatisplus.annotation.TableName;

/** Gets its ID from the tag "orders", which is the name of its table. */
@TableName("orders")
public class Order {
  @TableId(type = IdType.ASSIGN_ID) Long id;
}
