<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>example</groupId>
    <artifactId>applications</artifactId>
    <version>1</version>
  </parent>
  <artifactId>mybatis-shop</artifactId>

  <dependencies>
    <dependency>
      <groupId>leafd</groupId>
      <artifactId>leafd-spring-boot-starter</artifactId>
      <version>0.2.0</version>
    </dependency>
    <dependency>
      <groupId>leafd</groupId>
      <artifactId>leafd-mybatis-plus</artifactId>
      <version>0.2.0</version>
    </dependency>
    <dependency>
      <groupId>com.baomidou</groupId>
      <artifactId>mybatis-plus-spring-boot3-starter</artifactId>
      <version>3.5.18</version>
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
