package nexmark

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// emit takes the columns of one result, in order.
type emit func(columns ...any)

const tenSeconds = 10_000

// queries pairs each file of testdata with the same computation in plain Go.
var queries = []struct {
	name     string
	expected func(*market, emit)
}{
	{"q0", eachBid(func(b bid, out emit) { out(b.Auction, b.Bidder, b.Price, b.DateTime, b.Extra) })},
	{"q1", eachBid(func(b bid, out emit) { out(b.Auction, b.Bidder, b.euros(), b.DateTime, b.Extra) })},
	{"q2", eachBid(selection)},
	{"q3", localItems},
	{"q4", func(m *market, out emit) {
		meanPrices(m, len(m.auctions), func(a auction) int64 { return a.Category }, out)
	}},
	{"q5", hotItems},
	{"q6", func(m *market, out emit) { meanPrices(m, 10, func(a auction) int64 { return a.Seller }, out) }},
	{"q7", highestBids},
	{"q8", newSellers},
	{"q9", winningBids},
	{"q10", eachBid(func(b bid, out emit) { out(b.Auction, b.Bidder, b.Price, b.DateTime, b.Extra, b.day(), b.minute()) })},
	{"q11", sessions},
	{"q12", bidsPerWindow},
	{"q13", eachBid(func(b bid, out emit) { out(b.Auction, b.Bidder, b.Price, b.DateTime, sideValue(b.Auction%sideRows)) })},
	{"q14", eachBid(calculation)},
	{"q15", dailyReport},
	{"q16", channelReport},
	{"q17", auctionReport},
	{"q20", expandedBids},
	{"q21", eachBid(channelID)},
	{"q22", eachBid(directories)},
}

func (b bid) euros() float64  { return 0.908 * float64(b.Price) }
func (b bid) time() time.Time { return time.UnixMilli(b.DateTime).UTC() }
func (b bid) day() string     { return b.time().Format(time.DateOnly) }
func (b bid) minute() string  { return b.time().Format("15:04") }

func sideValue(key int64) string { return fmt.Sprint("side ", key) }
func windowOf(at int64) int64    { return at - at%tenSeconds }
func byPrice(a, b bid) int       { return cmp.Compare(a.Price, b.Price) }

func eachBid(compute func(bid, emit)) func(*market, emit) {
	return func(m *market, out emit) {
		for _, b := range m.bids {
			compute(b, out)
		}
	}
}

func groupBy[K comparable](bids []bid, key func(bid) K) map[K][]bid {
	groups := map[K][]bid{}
	for _, b := range bids {
		groups[key(b)] = append(groups[key(b)], b)
	}
	return groups
}

func selection(b bid, out emit) {
	if b.Auction%123 == 0 {
		out(b.Auction, b.Price)
	}
}

func calculation(b bid, out emit) {
	timeOfDay := "otherTime"
	if hour := b.time().Hour(); hour >= 8 && hour <= 18 {
		timeOfDay = "dayTime"
	} else if hour <= 6 || hour >= 20 {
		timeOfDay = "nightTime"
	}
	if b.euros() > 1e6 && b.euros() < 5e7 {
		out(b.Auction, b.Bidder, b.euros(), timeOfDay, b.DateTime, b.Extra, strings.Count(b.Extra, "c"))
	}
}

func channelID(b bid, out emit) {
	if id := slices.Index([]string{"Apple", "Google", "Facebook", "Baidu"}, b.Channel); id >= 0 {
		out(b.Auction, b.Bidder, b.Price, b.Channel, fmt.Sprint(id))
	} else if _, id, found := strings.Cut(b.URL, "&channel_id="); found {
		out(b.Auction, b.Bidder, b.Price, b.Channel, id)
	}
}

func directories(b bid, out emit) {
	parts := strings.Split(b.URL, "/")
	out(b.Auction, b.Bidder, b.Price, b.Channel, parts[3], parts[4], parts[5])
}

func localItems(m *market, out emit) {
	for _, a := range m.auctions {
		p := m.people[a.Seller-firstID]
		if a.Category == 10 && slices.Contains([]string{"OR", "ID", "CA"}, p.State) && a.DateTime-p.DateTime <= tenSeconds {
			out(p.Name, p.City, p.State, a.ID)
		}
	}
}

func expandedBids(m *market, out emit) {
	for _, b := range m.bids {
		if a := m.auctions[b.Auction-firstID]; a.Category == 10 && b.DateTime-a.DateTime <= tenSeconds {
			out(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra,
				a.ItemName, a.Description, a.InitialBid, a.Reserve, a.DateTime, a.Expires, a.Seller, a.Category, a.Extra)
		}
	}
}

type sale struct {
	auction
	winner  bid
	lastBid int64
}

// sales returns the auctions that had a bid in time, in the order of their last such bid.
func sales(m *market) (sold []sale) {
	for id, bids := range groupBy(m.bids, func(b bid) int64 { return b.Auction }) {
		a := m.auctions[id-firstID]
		bids = slices.DeleteFunc(bids, func(b bid) bool { return b.DateTime > a.Expires })
		if len(bids) > 0 {
			sold = append(sold, sale{a, slices.MaxFunc(bids, byPrice), bids[len(bids)-1].DateTime})
		}
	}
	slices.SortFunc(sold, func(a, b sale) int { return cmp.Compare(a.lastBid, b.lastBid) })
	return sold
}

func winningBids(m *market, out emit) {
	for _, s := range sales(m) {
		out(s.ID, s.ItemName, s.Description, s.InitialBid, s.Reserve, s.DateTime, s.Expires, s.Seller, s.Category, s.Extra,
			s.winner.Bidder, s.winner.Price, s.winner.DateTime, s.winner.Extra)
	}
}

func meanPrices(m *market, latest int, key func(auction) int64, out emit) {
	winners := map[int64][]bid{}
	for _, s := range sales(m) {
		k := key(s.auction)
		winners[k] = append(winners[k], s.winner)
		_, mean := totalAndMean(winners[k][max(0, len(winners[k])-latest):])
		out(k, mean)
	}
}

func totalAndMean(bids []bid) (total int64, mean float64) {
	for _, b := range bids {
		total += b.Price
	}
	return total, float64(total) / float64(len(bids))
}

func hotItems(m *market, out emit) {
	for start := opening.UnixMilli() - 8000; start <= m.bids[len(m.bids)-1].DateTime; start += 2000 {
		counts := map[int64]int{}
		for _, b := range m.bids {
			if b.DateTime >= start && b.DateTime < start+tenSeconds {
				counts[b.Auction]++
			}
		}
		most := slices.Max(slices.Collect(maps.Values(counts)))
		for id, count := range counts {
			if count == most {
				out(id, count)
			}
		}
	}
}

func highestBids(m *market, out emit) {
	for _, bids := range groupBy(m.bids, func(b bid) int64 { return windowOf(b.DateTime) }) {
		highest := slices.MaxFunc(bids, byPrice).Price
		for _, b := range bids {
			if b.Price == highest {
				out(b.Auction, b.Price, b.Bidder, b.DateTime, b.Extra)
			}
		}
	}
}

func newSellers(m *market, out emit) {
	for _, p := range m.people {
		window := windowOf(p.DateTime)
		if slices.ContainsFunc(m.auctions, func(a auction) bool { return a.Seller == p.ID && windowOf(a.DateTime) == window }) {
			out(p.ID, p.Name, window)
		}
	}
}

func sessions(m *market, out emit) {
	for bidder, bids := range groupBy(m.bids, func(b bid) int64 { return b.Bidder }) {
		first := 0
		for i, b := range bids {
			if end := b.DateTime + tenSeconds; i == len(bids)-1 || bids[i+1].DateTime >= end {
				out(bidder, i+1-first, bids[first].DateTime, end)
				first = i + 1
			}
		}
	}
}

func bidsPerWindow(m *market, out emit) {
	for key, bids := range groupBy(m.bids, func(b bid) [2]int64 { return [2]int64{b.Bidder, windowOf(b.DateTime)} }) {
		out(key[0], len(bids), key[1], key[1]+tenSeconds)
	}
}

// ranks counts the distinct keys of all the bids, then of the low, middle and high ones.
func ranks[K comparable](bids []bid, key func(bid) K) []any {
	counts := []any{len(groupBy(bids, key))}
	for _, band := range [][2]int64{{0, 1e4}, {1e4, 1e6}, {1e6, 1e18}} {
		within := slices.DeleteFunc(slices.Clone(bids), func(b bid) bool { return b.Price < band[0] || b.Price >= band[1] })
		counts = append(counts, len(groupBy(within, key)))
	}
	return counts
}

func bidRanks(bids []bid) []any { return ranks(bids, func(b bid) bid { return b }) }

func allRanks(bids []bid) []any {
	return slices.Concat(bidRanks(bids),
		ranks(bids, func(b bid) int64 { return b.Bidder }), ranks(bids, func(b bid) int64 { return b.Auction }))
}

func dailyReport(m *market, out emit) {
	for day, bids := range groupBy(m.bids, bid.day) {
		out(append([]any{day}, allRanks(bids)...)...)
	}
}

func channelReport(m *market, out emit) {
	for _, bids := range groupBy(m.bids, func(b bid) string { return b.day() + b.Channel }) {
		last := bids[len(bids)-1]
		out(append([]any{last.Channel, last.day(), last.minute()}, allRanks(bids)...)...)
	}
}

func auctionReport(m *market, out emit) {
	for _, bids := range groupBy(m.bids, func(b bid) string { return fmt.Sprint(b.day(), b.Auction) }) {
		total, mean := totalAndMean(bids)
		out(slices.Concat([]any{bids[0].Auction, bids[0].day()}, bidRanks(bids),
			[]any{slices.MinFunc(bids, byPrice).Price, slices.MaxFunc(bids, byPrice).Price, mean, total})...)
	}
}
