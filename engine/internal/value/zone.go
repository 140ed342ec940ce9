package value

import (
	"errors"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for gateways that have no zone files
)

// Zone is where a timestamp is shown: seconds east of UTC or, from firstNamed on, a zone that knows its daylight saving.
type Zone int32

const (
	firstNamed Zone = 1 << 20
	// mostNamed is well above the number of zones that there are.
	mostNamed = 4096
)

var errTooManyZones = errors.New("too many spellings of time zones have been loaded")

// named numbers the zones that have been loaded, so that a Value needs no pointer for one.
var named struct {
	sync.RWMutex
	locations []*time.Location
	byName    map[string]Zone
}

// LoadZone returns the zone with a name such as "Asia/Shanghai", or an offset such as "+08:00".
func LoadZone(name string) (Zone, error) {
	offset := dateText{rest: name}
	offset.offset()
	if offset.rest == "" && !offset.bad {
		return Zone(offset.east / time.Second), nil
	}
	named.RLock()
	zone, known := named.byName[name]
	named.RUnlock()
	if known {
		return zone, nil
	}
	location, err := time.LoadLocation(strings.Clone(name))
	if err != nil {
		return 0, err
	}
	named.Lock()
	defer named.Unlock()
	zone, known = named.byName[name]
	if known {
		return zone, nil
	}
	if len(named.locations) == mostNamed {
		return 0, errTooManyZones
	}
	if named.byName == nil {
		named.byName = map[string]Zone{}
	}
	zone = firstNamed + Zone(len(named.locations))
	named.locations, named.byName[location.String()] = append(named.locations, location), zone
	return zone, nil
}

// MachineZone returns the zone that the process runs in.
var MachineZone = sync.OnceValue(func() Zone {
	now := time.Now()
	_, offset := now.Zone()
	if start, end := now.ZoneBounds(); offset == 0 && start.IsZero() && end.IsZero() {
		return 0
	}
	zone, _ := LoadZone("Local") // which is always there
	return zone
})

// Name returns the name that LoadZone was given, or "" for a plain offset.
func (z Zone) Name() string {
	if z < firstNamed {
		return ""
	}
	return z.Location().String()
}

func (z Zone) String() string {
	if z >= firstNamed || z == 0 {
		return z.Location().String()
	}
	return time.Unix(0, 0).In(z.Location()).Format("-07:00")
}

// Location returns the zone for package time.
func (z Zone) Location() *time.Location {
	switch {
	case z == 0:
		return time.UTC
	case z < firstNamed:
		return time.FixedZone("", int(z))
	}
	named.RLock()
	defer named.RUnlock()
	return named.locations[z-firstNamed]
}
