package bench

import (
	"fmt"
	"math/rand/v2"
)

const (
	devices   = 1000
	firstTime = 1735689600000 // 2025, in milliseconds
)

// reading returns about 150 bytes with nine fields. Each device reports once a second.
func reading(random *rand.Rand, i, devices int) []byte {
	return readingAt(random, i%devices, firstTime+int64(i)*1000/int64(devices))
}

func readingAt(random *rand.Rand, device int, millis int64) []byte {
	return fmt.Appendf(nil, `{"deviceId":"dev-%04d","site":"site-%d","ts":%d,"temperature":%.2f,"humidity":%.1f,"pressure":%.1f,"battery":%d,"status":%q,"online":%t}`,
		device, device%7, millis, 15+20*random.Float64(), 30+40*random.Float64(), 990+40*random.Float64(),
		random.IntN(100), []string{"ok", "ok", "warn", "fault"}[random.IntN(4)], random.IntN(10) > 0)
}

func readings(count, devices int) [][]byte {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]byte, count)
	for i := range rows {
		rows[i] = reading(random, i, devices)
	}
	return rows
}

// readings ends with one row more, which closes the last windows.
func (c contest) readings(devices int) [][]byte {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]byte, c.rounds*devices+1)
	for i := range rows {
		rows[i] = readingAt(random, i/devices/c.shift*devices+i%devices, firstTime+int64(i)*1000/int64(devices))
	}
	return rows
}

// rooms is the table of that name, with a row for each device.
func rooms() (rows []map[string]any) {
	for device := range devices {
		rows = append(rows, map[string]any{"deviceId": fmt.Sprintf("dev-%04d", device), "room": fmt.Sprint("room-", device%40)})
	}
	return rows
}

// pairedReadings gives each device's reading twice a second, once for each side of a join.
func pairedReadings(devices int) [][]byte {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]byte, 200*devices)
	for i := range rows {
		rows[i] = reading(random, i/2, devices)
	}
	return rows
}
