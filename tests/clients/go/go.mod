module drivers

go 1.19

require leafd v0.0.0

replace leafd => ../../../clients/go
