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
	{"q4", categoryMeans},
	{"q5", hotItems},
	{"q6", sellerMeans},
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
	{"q18", lastBids},
	{"q19", topTenBids},
	{"q20", expandedBids},
	{"q21", eachBid(channelID)},
	{"q22", eachBid(directories)},
}

func (b bid) euros() float64  { return float64(908*b.Price) / 1000 }
func (b bid) time() time.Time { return timestamp(b.DateTime) }
func (b bid) day() string     { return b.time().Format(time.DateOnly) }
func (b bid) minute() string  { return b.time().Format("15:04") }

func sideValue(key int64) string { return fmt.Sprint("side ", key) }
func windowOf(at int64) int64    { return at - at%tenSeconds }
func byPrice(a, b bid) int       { return cmp.Compare(a.Price, b.Price) }

func timestamp(at int64) time.Time { return time.UnixMilli(at).UTC() }

func eachBid(compute func(bid, emit)) func(*market, emit) {
	return func(m *market, out emit) {
		for _, b := range m.bids {
			compute(b, out)
		}
	}
}

func groupBy[K comparable, T any](rows []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, row := range rows {
		groups[key(row)] = append(groups[key(row)], row)
	}
	return groups
}

func bidsByAuction(m *market) map[int64][]bid {
	return groupBy(m.bids, func(b bid) int64 { return b.Auction })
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
		for _, p := range m.people {
			if a.Seller == p.ID && a.Category == 10 && slices.Contains([]string{"OR", "ID", "CA"}, p.State) {
				out(p.Name, p.City, p.State, a.ID)
			}
		}
	}
}

func expandedBids(m *market, out emit) {
	bids := bidsByAuction(m)
	for _, a := range m.auctions {
		if a.Category != 10 {
			continue
		}
		for _, b := range bids[a.ID] {
			out(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra,
				a.ItemName, a.Description, a.InitialBid, a.Reserve, a.DateTime, a.Expires, a.Seller, a.Category, a.Extra)
		}
	}
}

type sale struct {
	auction
	winner bid
}

// sales returns each auction that had a bid while it was open, with the first of its highest. They are in the order of those bids.
func sales(m *market) (sold []sale) {
	bids := bidsByAuction(m)
	for _, a := range m.auctions {
		valid := slices.DeleteFunc(bids[a.ID], func(b bid) bool { return b.DateTime < a.DateTime || b.DateTime > a.Expires })
		if len(valid) > 0 {
			sold = append(sold, sale{a, slices.MaxFunc(valid, byPrice)})
		}
	}
	slices.SortFunc(sold, func(a, b sale) int { return cmp.Compare(a.winner.DateTime, b.winner.DateTime) })
	return sold
}

func winningBids(m *market, out emit) {
	for _, s := range sales(m) {
		out(s.ID, s.ItemName, s.Description, s.InitialBid, s.Reserve, s.DateTime, s.Expires, s.Seller, s.Category, s.Extra,
			s.winner.Auction, s.winner.Bidder, s.winner.Price, s.winner.DateTime, s.winner.Extra)
	}
}

func categoryMeans(m *market, out emit) {
	for category, sold := range groupBy(sales(m), func(s sale) int64 { return s.Category }) {
		out(category, meanPrice(sold))
	}
}

func sellerMeans(m *market, out emit) {
	for seller, sold := range groupBy(sales(m), func(s sale) int64 { return s.Seller }) {
		out(seller, meanPrice(sold[max(0, len(sold)-10):]))
	}
}

func meanPrice(sold []sale) float64 {
	var total int64
	for _, s := range sold {
		total += s.winner.Price
	}
	return float64(total) / float64(len(sold))
}

// lastBids takes the later to arrive of two bids with the same time, as Flink does.
func lastBids(m *market, out emit) {
	for _, bids := range groupBy(m.bids, func(b bid) [2]int64 { return [2]int64{b.Bidder, b.Auction} }) {
		b := bids[len(bids)-1]
		out(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra)
	}
}

// topTenBids puts the earlier of two equal bids first.
func topTenBids(m *market, out emit) {
	for _, bids := range bidsByAuction(m) {
		slices.SortStableFunc(bids, func(a, b bid) int { return byPrice(b, a) })
		for i, b := range bids[:min(10, len(bids))] {
			out(b.Auction, b.Bidder, b.Price, b.Channel, b.URL, b.DateTime, b.Extra, i+1)
		}
	}
}

func totalAndMean(bids []bid) (total int64, mean float64) {
	for _, b := range bids {
		total += b.Price
	}
	return total, float64(total) / float64(len(bids))
}

func hotItems(m *market, out emit) {
	const slide = 2000
	windows := map[int64]map[int64]int{} // the bids of each auction, by the start of the window
	for _, b := range m.bids {
		for start := b.DateTime - b.DateTime%slide; start > b.DateTime-tenSeconds; start -= slide {
			if windows[start] == nil {
				windows[start] = map[int64]int{}
			}
			windows[start][b.Auction]++
		}
	}
	for _, counts := range windows {
		most := slices.Max(slices.Collect(maps.Values(counts)))
		for id, count := range counts {
			if count == most {
				out(id, count)
			}
		}
	}
}

// highestBids also matches a window's highest price with a bid at its very end, which counts towards the next window.
func highestBids(m *market, out emit) {
	for start, bids := range groupBy(m.bids, func(b bid) int64 { return windowOf(b.DateTime) }) {
		highest := slices.MaxFunc(bids, byPrice).Price
		for _, b := range m.bids {
			if b.Price == highest && b.DateTime >= start && b.DateTime <= start+tenSeconds {
				out(b.Auction, b.Price, b.Bidder, b.DateTime, b.Extra)
			}
		}
	}
}

func newSellers(m *market, out emit) {
	for _, p := range m.people {
		window := windowOf(p.DateTime)
		if slices.ContainsFunc(m.auctions, func(a auction) bool { return a.Seller == p.ID && windowOf(a.DateTime) == window }) {
			out(p.ID, p.Name, timestamp(window))
		}
	}
}

// sessions keeps bids that are exactly ten seconds apart together, as Flink does.
func sessions(m *market, out emit) {
	for bidder, bids := range groupBy(m.bids, func(b bid) int64 { return b.Bidder }) {
		first := 0
		for i, b := range bids {
			if end := b.DateTime + tenSeconds; i == len(bids)-1 || bids[i+1].DateTime > end {
				out(bidder, i+1-first, bids[first].time(), timestamp(end))
				first = i + 1
			}
		}
	}
}

func bidsPerWindow(m *market, out emit) {
	for key, bids := range groupBy(m.bids, func(b bid) [2]int64 { return [2]int64{b.Bidder, windowOf(b.DateTime)} }) {
		out(key[0], len(bids), timestamp(key[1]), timestamp(key[1]+tenSeconds))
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
