package shop;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import leafd.hibernate.LeafdId;

/** Gets its ID from the tag "order" when it is saved. */
@Entity
@Table(name = "orders")
public class Order {
  @Id @LeafdId("order") Long id;
}
