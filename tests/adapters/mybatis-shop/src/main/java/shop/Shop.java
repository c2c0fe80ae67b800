package shop;

import org.springframework.boot.autoconfigure.SpringBootApplication;

/** The application has no code for leafd, not even an annotation. */
@SpringBootApplication
public class Shop { }
