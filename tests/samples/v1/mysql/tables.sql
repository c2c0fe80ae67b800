CREATE TABLE `leaf_alloc` (
  `biz_tag` varchar(128) NOT NULL,
  `max_id` bigint(20) NOT NULL DEFAULT 1,
  `step` int(11) NOT NULL,
  `description` varchar(256) DEFAULT NULL,
  `update_time` timestamp NOT NULL DEFAULT current_timestamp() ON UPDATE current_timestamp(),
  PRIMARY KEY (`biz_tag`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `leaf_alloc` VALUES
('order',101,100,NULL,'2026-12-26 19:23:41'),
('订单',51,10,NULL,'2026-12-26 19:23:42');
CREATE TABLE `leaf_layout` (
  `scheme` varchar(16) NOT NULL,
  `layout` varchar(64) NOT NULL,
  `format_version` int(11) NOT NULL,
  PRIMARY KEY (`scheme`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `leaf_layout` VALUES
('snowflake','41/10/12@1288834974657',1);
CREATE TABLE `leaf_tag_option` (
  `biz_tag` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  `max_step` int(11) DEFAULT NULL COMMENT 'Ceiling of the range size; equal to step pins it',
  `strict_order` tinyint(1) DEFAULT NULL COMMENT 'IDs rise across nodes, at a round trip per request',
  `id_limit` bigint(20) DEFAULT NULL COMMENT 'The highest ID allowed',
  PRIMARY KEY (`biz_tag`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `leaf_tag_option` VALUES
('订单',10,NULL,52);
CREATE TABLE `leaf_worker` (
  `scheme` varchar(16) NOT NULL,
  `worker_id` bigint(20) NOT NULL,
  `token` bigint(20) NOT NULL,
  `ceiling_ms` bigint(20) NOT NULL,
  `expires_ms` bigint(20) NOT NULL,
  `clock_offset_ms` bigint(20) NOT NULL,
  PRIMARY KEY (`scheme`,`worker_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `leaf_worker` VALUES
('snowflake',840,0,1798313022066,0,0);
CREATE TABLE `sequence_id` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `service_name` varchar(255) NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `stub` (`service_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
