// This is a module of its own because kfake needs a later Go, and a later franz-go, than Weir does.
module github.com/weirsql/weir/internal/testserver/kfake

go 1.26.0

tool github.com/weirsql/weir/internal/testserver/kfake

require (
	github.com/twmb/franz-go v1.22.0
	github.com/twmb/franz-go/pkg/kfake v0.0.0-20260918054303-01f206a7e32c
	github.com/twmb/franz-go/pkg/kmsg v1.14.0
)

require (
	github.com/klauspost/compress v1.20.0 // indirect
	github.com/pierrec/lz4/v4 v4.1.30 // indirect
)
