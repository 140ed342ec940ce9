// Package mqtt measures the weir command from outside, while a real Mosquitto feeds it.
// It reads /proc, so it needs Linux. docs/performance.md gives the commands and the figures.
package mqtt
