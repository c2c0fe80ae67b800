<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>example</groupId>
    <artifactId>applications</artifactId>
    <version>1</version>
  </parent>
  <artifactId>plain-hibernate</artifactId>

  <dependencies>
    <dependency>
      <groupId>leafd</groupId>
      <artifactId>leafd-hibernate</artifactId>
      <version>0.2.0</version>
    </dependency>
    <dependency>
      <groupId>org.hibernate.orm</groupId>
      <artifactId>hibernate-core</artifactId>
    </dependency>
    <dependency>
      <groupId>com.h2database</groupId>
      <artifactId>h2</artifactId>
    </dependency>
    <dependency>
      <groupId>example</groupId>
      <artifactId>support</artifactId>
      <version>1</version>
    </dependency>
  </dependencies>
</project>
