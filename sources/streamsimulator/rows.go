package streamsimulator

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

func givenRows(c config) (maker, error) {
	if len(c.Fields) > 0 || strings.Contains(c.Topic, devicePlaceholder) {
		return nil, errors.New("fields and {device} are for random devices, so they cannot go with rows")
	}
	rows := make([][]byte, len(c.Rows))
	for i, row := range c.Rows {
		if text, isText := row.(string); isText {
			rows[i] = []byte(text)
			continue
		}
		encoded, err := json.Marshal(row)
		if err != nil {
			return nil, fmt.Errorf("rows[%d]: %w", i, err)
		}
		rows[i] = encoded
	}
	return func(data []byte, number int64, _ time.Time) ([]byte, string) {
		return append(data, rows[number%int64(len(rows))]...), c.Topic
	}, nil
}

const devicePlaceholder = "{device}"

// field is something that each device measures.
type field struct {
	// member is its JSON up to the value.
	member          string
	lowest, highest float64
}

func parseFields(given map[string][]float64) (fields []field, err error) {
	if len(given) == 0 {
		given = map[string][]float64{"temperature": {15, 35}, "humidity": {30, 70}}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		bounds := given[name]
		switch {
		case name == "deviceId" || name == "ts":
			return nil, fmt.Errorf("fields: every row has %s already", name)
		case len(bounds) != 2 || !(-1e12 <= bounds[0] && bounds[0] <= bounds[1] && bounds[1] <= 1e12):
			return nil, fmt.Errorf("fields: %s must be its lowest and its highest value, within ±1e12, as in [15, 35]", name)
		}
		quoted, _ := json.Marshal(name) // any string has a JSON form
		fields = append(fields, field{"," + string(quoted) + ":", bounds[0], bounds[1]})
	}
	return fields, nil
}

// randomDevices keeps nothing for a device: a reading follows from the seed and the message's number.
func randomDevices(c config) (maker, error) {
	if c.Devices < 1 {
		return nil, errors.New("devices must be at least 1")
	}
	fields, err := parseFields(c.Fields)
	generator := new(rand.PCG)
	random := rand.New(generator)
	return func(data []byte, number int64, due time.Time) ([]byte, string) {
		device, turn := number%int64(c.Devices), number/int64(c.Devices)
		data = append(data, `{"deviceId":"`...)
		start := len(data)
		data = strconv.AppendInt(append(data, 'd'), device+1, 10)
		topic := c.Topic
		if strings.Contains(topic, devicePlaceholder) {
			topic = strings.ReplaceAll(topic, devicePlaceholder, string(data[start:]))
		}
		data = strconv.AppendInt(append(data, `","ts":`...), due.UnixMilli(), 10)
		for i, f := range fields {
			// Each field of each device is a wave of its own, with noise.
			generator.Seed(uint64(c.Seed)+uint64(i)<<32, uint64(device))
			period, phase := 40+80*random.Float64(), random.Float64()
			generator.Seed(random.Uint64(), uint64(turn))
			share := 0.5 + 0.45*math.Sin(2*math.Pi*(float64(turn)/period+phase)) + 0.1*(random.Float64()-0.5)
			data = strconv.AppendFloat(append(data, f.member...), f.at(share), 'f', -1, 64)
		}
		return append(data, '}'), topic
	}, err
}

// at returns the value at a share of the way up the field's range, to two decimals unless the range needs more.
func (f field) at(share float64) float64 {
	span, scale := f.highest-f.lowest, 100.0
	for span*scale < 100 && scale < 1e12 && span > 0 {
		scale *= 10
	}
	return min(max(math.Round((f.lowest+span*share)*scale)/scale, f.lowest), f.highest)
}
