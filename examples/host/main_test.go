package main

func Example() {
	main()
	// Output:
	// [{"device":"boiler","mean":75,"window_id":"1740816000000000000_1740816060000000000","timestamp":1740816060000000000},{"device":"chiller","mean":5,"window_id":"1740816000000000000_1740816060000000000","timestamp":1740816060000000000}]
	// [{"device":"boiler","mean":90,"window_id":"1740816060000000000_1740816120000000000","timestamp":1740816120000000000}]
}
