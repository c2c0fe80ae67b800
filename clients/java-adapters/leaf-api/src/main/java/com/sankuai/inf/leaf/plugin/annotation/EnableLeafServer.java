package com.sankuai.inf.leaf.plugin.annotation;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import leafd.leaf.LeafBeans;
import org.springframework.context.annotation.Import;

/** Gives a Spring application a SegmentService and a SnowflakeService that draw from leafd. */
@Import(LeafBeans.class)
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface EnableLeafServer { }
