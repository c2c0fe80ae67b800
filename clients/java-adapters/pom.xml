<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>leafd</groupId>
  <artifactId>leafd-adapters</artifactId>
  <version>0.2.0</version>
  <packaging>pom</packaging>
  <description>Adapters that connect Java frameworks to the client for leafd</description>
  <licenses>
    <license><name>MIT</name></license>
  </licenses>

  <modules>
    <module>../java</module>
    <module>hibernate</module>
    <module>leaf-api</module>
    <module>mybatis-plus</module>
    <module>spring-boot-starter</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <mybatis-plus.version>3.5.18</mybatis-plus.version>
    <spring-boot.version>3.5.16</spring-boot.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>${spring-boot.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>leafd</groupId>
      <artifactId>leafd-client</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <!-- These are the client's versions, so that Maven loads each plugin once. -->
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.10.1</version>
        <configuration>
          <parameters>true</parameters>
          <showWarnings>true</showWarnings>
          <!-- Only the tests make warnings fatal, so that a newer JDK cannot break an install. -->
          <compilerArgs><arg>-Xlint:all,-processing</arg></compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>2.22.2</version>
        <!-- The adapters are tested from outside, by the applications in tests/adapters. -->
        <executions>
          <execution><id>default-test</id><phase>none</phase></execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.3.0</version>
      </plugin>
    </plugins>
  </build>
</project>
