package shop;

import com.sankuai.inf.leaf.IDGen;
import com.sankuai.inf.leaf.plugin.annotation.EnableLeafServer;
import com.sankuai.inf.leaf.segment.SegmentIDGenImpl;
import com.sankuai.inf.leaf.segment.dao.impl.IDAllocDaoImpl;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** Sets Leaf up in both usual ways: by its starter's annotation, and by hand. */
@EnableLeafServer
@SpringBootApplication
public class Shop {
  @Bean(initMethod = "init")
  IDGen idGen(ObjectProvider<DataSource> dataSource) {
    SegmentIDGenImpl generator = new SegmentIDGenImpl();
    generator.setDao(new IDAllocDaoImpl(dataSource.getIfAvailable()));
    return generator;
  }
}
