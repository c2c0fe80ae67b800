package shop;

import org.springframework.boot.autoconfigure.SpringBootApplication;

/** The application has no code for leafd, apart from its entity's annotation. */
@SpringBootApplication
public class Shop { }
