<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>leafd</groupId>
    <artifactId>leafd-adapters</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>leafd-leaf-api</artifactId>
  <description>The types that programs which embed Leaf call, served by leafd</description>

  <properties>
    <!-- Programs that embed Leaf are often old, so this module asks no more than the client does. -->
    <maven.compiler.release>11</maven.compiler.release>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-context</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
