<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>example</groupId>
    <artifactId>applications</artifactId>
    <version>1</version>
  </parent>
  <artifactId>leaf-program</artifactId>

  <properties>
    <spring-boot.version>2.7.18</spring-boot.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>leafd</groupId>
      <artifactId>leafd-leaf-api</artifactId>
      <version>0.2.0</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter</artifactId>
    </dependency>
    <dependency>
      <groupId>example</groupId>
      <artifactId>support</artifactId>
      <version>1</version>
    </dependency>
  </dependencies>
</project>
