package nexmark

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weirsql/weir/engine"
)

// Times are milliseconds since 1970, and prices are cents.
type (
	person struct {
		ID           int64  `json:"id"`
		Name         string `json:"name"`
		EmailAddress string `json:"emailAddress"`
		CreditCard   string `json:"creditCard"`
		City         string `json:"city"`
		State        string `json:"state"`
		DateTime     int64  `json:"dateTime"`
		Extra        string `json:"extra"`
	}
	auction struct {
		ID          int64  `json:"id"`
		ItemName    string `json:"itemName"`
		Description string `json:"description"`
		InitialBid  int64  `json:"initialBid"`
		Reserve     int64  `json:"reserve"`
		DateTime    int64  `json:"dateTime"`
		Expires     int64  `json:"expires"`
		Seller      int64  `json:"seller"`
		Category    int64  `json:"category"`
		Extra       string `json:"extra"`
	}
	bid struct {
		Auction  int64  `json:"auction"`
		Bidder   int64  `json:"bidder"`
		Price    int64  `json:"price"`
		Channel  string `json:"channel"`
		URL      string `json:"url"`
		DateTime int64  `json:"dateTime"`
		Extra    string `json:"extra"`
	}
)

const (
	firstID = 1000
	// An id may be named up to this many before it is issued, so a join must wait for either side.
	idLead         = 10
	longestAuction = 10 * time.Second
	sideRows       = 10_000
)

// A run starts shortly before midnight, so that the daily reports have two days.
var opening = time.Date(2025, 3, 1, 23, 59, 40, 0, time.UTC)

// market is a run of events, in order of time.
type market struct {
	people   []person
	auctions []auction
	bids     []bid
	events   []event
}

type event struct {
	at  time.Time
	row engine.Row
}

// scenario says how many events a market has, when they happen, and what is bid.
type scenario struct {
	events int
	timeOf func(event int) time.Time
	// adjust turns a price that was drawn into the one that is bid at a time.
	adjust func(price int64, at time.Time) int64
}

// edgeCases is the scenario of the test.
var edgeCases = scenario{
	events: 6000,
	// Events share their times in pairs, and some bids fall on the bounds of windows. The last 1,000 events are spread over every hour of a day.
	timeOf: func(event int) time.Time {
		pair := time.Duration(event / 2)
		return opening.Add((pair+3)*40*time.Millisecond + max(0, pair-2500)*3*time.Minute)
	},
	// Prices have one significant digit, so that many tie. A bid on the bound of a window has the highest.
	adjust: func(price int64, at time.Time) int64 {
		if at.UnixMilli()%tenSeconds == 0 {
			return 90_000_000
		}
		unit := int64(1)
		for price/unit >= 10 {
			unit *= 10
		}
		return price - price%unit
	},
}

// generate makes one person, three auctions and 46 bids in every 50 events, as Nexmark does.
// The same scenario with fewer events gives the start of the same market.
func (s scenario) generate() *market {
	m, d := &market{}, dice{rand.New(rand.NewPCG(1, 0))}
	for i := range s.events {
		at := s.timeOf(i)
		switch turn := i % 50; {
		case turn == 0:
			m.people = append(m.people, d.person(m, at))
			m.record("person", at, m.people[len(m.people)-1])
		case turn <= 3:
			m.auctions = append(m.auctions, d.auction(m, at))
			m.record("auction", at, m.auctions[len(m.auctions)-1])
		default:
			b := d.bid(m, at)
			b.Price = s.adjust(b.Price, at)
			m.bids = append(m.bids, b)
			m.record("bid", at, b)
		}
	}
	return m
}

func (m *market) record(stream string, at time.Time, fields any) {
	text, err := json.Marshal(fields)
	if err != nil {
		panic(err)
	}
	m.events = append(m.events, event{at, engine.Row{Stream: stream, JSON: text}})
}

type dice struct{ *rand.Rand }

func (d dice) person(m *market, at time.Time) person {
	return person{
		ID:           firstID + int64(len(m.people)),
		Name:         d.letters(5) + " " + d.letters(7),
		EmailAddress: d.letters(8) + "@example.com",
		CreditCard:   fmt.Sprintf("%016d", d.Int64N(1e16)),
		City:         d.letters(9),
		State:        d.oneOf("AZ", "CA", "ID", "OR", "WA", "WY"),
		DateTime:     at.UnixMilli(),
		Extra:        d.letters(40),
	}
}

func (d dice) auction(m *market, at time.Time) auction {
	initial := d.price()
	return auction{
		ID:          firstID + int64(len(m.auctions)),
		ItemName:    d.letters(16),
		Description: d.letters(80),
		InitialBid:  initial,
		Reserve:     initial + d.price(),
		DateTime:    at.UnixMilli(),
		Expires:     at.UnixMilli() + d.Int64N(longestAuction.Milliseconds()),
		Seller:      d.recent(len(m.people), 1000),
		Category:    10 + d.Int64N(5),
		Extra:       d.letters(200),
	}
}

func (d dice) bid(m *market, at time.Time) bid {
	channel := d.oneOf("Apple", "Google", "Facebook", "Baidu")
	url := fmt.Sprintf("https://example.com/%s/%s/%s/item.htm?query=1", d.letters(4), d.letters(4), d.letters(4))
	if d.IntN(2) == 0 {
		id := d.IntN(10_000)
		channel = fmt.Sprint("channel-", id)
		if d.IntN(10) > 0 {
			url += fmt.Sprint("&channel_id=", id)
		}
	}
	return bid{
		Auction:  d.recent(len(m.auctions), 100),
		Bidder:   d.recent(len(m.people), 1000),
		Price:    d.price(),
		Channel:  channel,
		URL:      url,
		DateTime: at.UnixMilli(),
		Extra:    d.letters(20),
	}
}

// recent picks one of the latest ids, or of the next. Half the picks go to a hot one, which changes with every hundredth.
func (d dice) recent(issued, among int) int64 {
	if d.IntN(2) == 0 {
		return firstID + int64((issued-1)/100*100)
	}
	return firstID + int64(issued+idLead-1-d.IntN(min(issued, among)+idLead))
}

// price is spread evenly over the orders of magnitude from a dollar to a million.
func (d dice) price() int64 { return int64(100 * math.Pow(10, 6*d.Float64())) }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) letters(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('a' + d.IntN(26))
	}
	return string(text)
}
