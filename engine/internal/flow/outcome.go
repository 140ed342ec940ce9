package flow

// Verdict is what an operator has done with a row.
type Verdict uint8

const (
	// Filtered is a row that the query does not want.
	Filtered Verdict = iota
	// Used is a row that has changed the state or given a result.
	Used
	// Rejected is a row that could not be taken. Nothing has changed.
	Rejected
	// Deferred is a row that must come again once its time has moved the watermark,
	// because the results that this causes come before it. Only while Context.MayDefer holds.
	Deferred
)

// Outcome is an operator's answer to a row.
type Outcome struct {
	Verdict Verdict
	// Rejection says why the row was Rejected. With Used, it says why the row's result could not go on.
	Rejection *Rejection
}

// Use returns the outcome of a row that was used.
func Use() Outcome { return Outcome{Verdict: Used} }

// Decline returns the outcome of a row that was not used: it is rejected or, if the rejection is nil, filtered.
func Decline(rejection *Rejection) Outcome {
	if rejection == nil {
		return Outcome{Verdict: Filtered}
	}
	return Outcome{Rejected, rejection}
}

// IsTakenBack reports whether earlier operators must treat the row as if it had not come.
func (o Outcome) IsTakenBack() bool { return o.Verdict == Rejected || o.Verdict == Deferred }

// LacksRoom reports whether the row was rejected at a limit on state.
func (o Outcome) LacksRoom() bool { return o.Verdict == Rejected && o.Rejection.Reason == StateFull }

// MovesTime reports whether the row's time counts for the watermark.
func (o Outcome) MovesTime() bool { return o.Verdict != Rejected || o.Rejection.Reason == StateFull }
