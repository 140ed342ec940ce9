package streammqtt

// A delivery of QoS 2 has four steps. The PUBLISH is answered with a PUBREC once the chain has taken it. The broker
// then releases it with a PUBREL. The PUBCOMP that answers this lets the broker give the id to another message.
//
// After its PUBREL a broker must not send the publish again. But Mosquitto does, when it restarts with more
// deliveries under way than its max_inflight_messages. So a receipt is kept until the broker has the PUBCOMP.

// handlePubrel leaves the PUBCOMP to the next Commit, by when the ledger knows that the id is free.
func (c *conn) handlePubrel(id uint16) {
	number := c.acks.awaitingRelease(id)
	if number == 0 {
		number = c.history.receipts.latest(id)
	}
	c.history.noteDelivery(number)
	c.history.release(number)
	c.acks.addCompletion(id, number)
	c.hasNews = true
}

// noteDelivery is given the receipt of each PUBREL, and of each PUBLISH that has come before. Otherwise it is given 0.
// A broker resumes with the oldest delivery that it has not finished. Since it reads in order, it has finished no later one.
func (h *history) noteDelivery(number receiptNumber) {
	if !h.hasDelivery && number != 0 {
		h.reopen(number)
	}
	h.hasDelivery = true
}

// release notes that the next publish with a receipt's id may be a new message. The ledger records it.
func (h *history) release(number receiptNumber) {
	if h.receipts.has(number) {
		h.changes.numbered(changeReleased, number)
		h.receipts.at(number).released = true
	}
}

// reopen takes back the releases from a receipt on. The ledger records it.
func (h *history) reopen(from receiptNumber) {
	anyReleased := false
	for n := from; h.receipts.has(n); n++ {
		each := h.receipts.at(n)
		anyReleased = anyReleased || each.released
		each.released = false
	}
	if anyReleased {
		h.changes.numbered(changeReopened, from)
	}
}
