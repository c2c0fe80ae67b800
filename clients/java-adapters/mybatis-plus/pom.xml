<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>leafd</groupId>
    <artifactId>leafd-adapters</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>leafd-mybatis-plus</artifactId>
  <description>Gives MyBatis-Plus's entities their IDs from leafd</description>

  <dependencies>
    <dependency>
      <groupId>com.baomidou</groupId>
      <artifactId>mybatis-plus-core</artifactId>
      <version>${mybatis-plus.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
