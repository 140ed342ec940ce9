package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine"
)

func Example() {
	runner, err := engine.Run(`
		SELECT device, avg(celsius) AS mean FROM stream
		GROUP BY device, TumblingWindow('1m') WITH (TIMESTAMP='at')`,
		func(result engine.Result) { fmt.Println(result) })
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	for _, reading := range []string{
		`{"device": "pump", "celsius": 20, "at": "2025-03-01 08:00:10"}`,
		`{"device": "pump", "celsius": 23, "at": "2025-03-01 08:00:40"}`,
		`{"device": "pump", "celsius": 30, "at": "2025-03-01 08:01:10"}`,
		`{"device": "pump", "celsius": 31}`,
	} {
		if err := runner.PushJSON([]byte(reading)); err != nil {
			fmt.Println(err)
		}
	}
	runner.Flush()
	// Output:
	// {"device":"pump","mean":21.5}
	// no_timestamp: the row has no time in at, which TIMESTAMP names
	// {"device":"pump","mean":30}
}

func ExampleResult_Decode() {
	runner, err := engine.Run("SELECT id, celsius * 1.8 + 32 AS fahrenheit FROM stream WHERE celsius > 30", func(result engine.Result) {
		var alarm struct {
			ID         string
			Fahrenheit float64
		}
		if err := result.Decode(&alarm); err == nil {
			fmt.Printf("%+v\n", alarm)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	err = runner.Push(
		engine.Row{Map: map[string]any{"id": "fan", "celsius": 25}},
		engine.Row{JSON: []byte(`{"id": "oven", "celsius": `)},
		engine.Row{Map: map[string]any{"id": "pump", "celsius": 35}},
	)
	if rejection := (engine.Rejection{}); errors.As(err, &rejection) {
		fmt.Println("row", rejection.Index, "is", rejection.Reason)
	}
	// Output:
	// {ID:pump Fahrenheit:95}
	// row 1 is malformed
}

func ExampleCompile() {
	_, err := engine.Compile("SELECT id FROM stream WERE celsius > 30")
	fmt.Println(err)
	// Output:
	// line 1, column 23: unexpected WERE
	//   SELECT id FROM stream WERE celsius > 30
	//                         ^^^^
	//   did you mean WHERE?
}

func ExampleQuery_Explain() {
	query, err := engine.Compile(`SELECT site, median(kw) AS kw FROM stream WHERE kw > 0
		GROUP BY site, SlidingWindow('1h', '5m') ORDER BY kw DESC LIMIT 3 WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='30s')`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(query.Explain())
	// Output:
	// read     ts, kw, site
	// time     event time from ts, up to 30s out of order, at most 10m ahead of the clock
	// where    kw > 0
	// window   SlidingWindow('1h', '5m'), by site: median(kw)
	// select   site, median(kw) AS kw
	// sort     rows of each window by kw DESC
	// limit    the first 3 of each window
	// types    kw number
	// state    one group for each key and pane with rows, of which a window has 12; it grows with the values that median(kw) keeps
}

// A Pipeline runs on whatever time it is told, and its state can be saved between any two calls.
func ExamplePipeline() {
	query, err := engine.Compile("SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('10s')")
	if err != nil {
		log.Fatal(err)
	}
	sink := engine.Sink{Result: func(result engine.Result) { fmt.Println(result) }}
	row, now := engine.Row{JSON: []byte("{}")}, time.Date(2025, 3, 1, 8, 0, 3, 0, time.UTC)

	pipeline := query.Start(sink, engine.Limits{MaxKeys: 1000})
	pipeline.Push(engine.Batch{Now: now, Rows: []engine.Row{row, row}})

	var saved bytes.Buffer
	if err := pipeline.Snapshot(&saved); err != nil {
		log.Fatal(err)
	}
	pipeline, err = query.Restore(&saved, sink, engine.Limits{MaxKeys: 1000})
	if err != nil {
		log.Fatal(err)
	}

	if deadline, ok := pipeline.Deadline(); ok {
		fmt.Println("due in", deadline.Sub(now))
		pipeline.Advance(deadline)
	}
	// Output:
	// due in 7s
	// {"n":2}
}

func Example_join() {
	devices := engine.NewTable("devices")
	if err := devices.Replace(slices.Values([]engine.Row{{Map: map[string]any{"id": "valve", "site": "north"}}})); err != nil {
		log.Fatal(err)
	}
	query, err := engine.Compile(`
		SELECT c.id, d.site FROM commands c
		LEFT JOIN acks a WITHIN 10 SECONDS ON a.id = c.id
		JOIN devices d ON d.id = c.device
		WHERE a.id IS NULL`, engine.WithTable(devices))
	if err != nil {
		log.Fatal(err)
	}
	pipeline := query.Start(engine.Sink{Result: func(result engine.Result) { fmt.Println("no answer:", result) }}, engine.Limits{})

	now := time.Date(2025, 3, 1, 8, 0, 0, 0, time.UTC)
	pipeline.Push(engine.Batch{Now: now, Rows: []engine.Row{
		{Stream: "commands", JSON: []byte(`{"id": 1, "device": "valve"}`)},
		{Stream: "commands", JSON: []byte(`{"id": 2, "device": "valve"}`)},
		{Stream: "acks", JSON: []byte(`{"id": 1}`)},
	}})
	pipeline.Advance(now.Add(11 * time.Second))
	// Output:
	// no answer: {"id":2,"site":"north"}
}

func Example_ownFunction() {
	err := functions.RegisterCustomFunction("kelvin", functions.TypeMath, "units", "Celsius in kelvin", 1, 1,
		func(_ *functions.FunctionContext, args []any) (any, error) {
			celsius, ok := args[0].(float64)
			if !ok {
				return nil, errors.New("not a temperature")
			}
			return celsius + 273.15, nil
		})
	if err != nil {
		log.Fatal(err)
	}
	runner, err := engine.Run("SELECT kelvin(t) AS k FROM stream", func(result engine.Result) { fmt.Println(result) })
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	functions.Unregister("kelvin") // the query keeps it

	fmt.Println(runner.PushJSON([]byte(`[{"t": 20}, {"t": "warm"}]`)))
	// Output:
	// {"k":293.15}
	// function: kelvin: not a temperature
}
