<!-- Some checks make an application fail on purpose, and those that go wrong print the cause. -->
<configuration>
  <root level="OFF"/>
</configuration>
