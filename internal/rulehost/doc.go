// Package rulehost is all that Weir knows of how RuleGo loads chains and passes messages. It joins
// the runtime of package stream to a rule engine.
//
//   - The aspect in lifecycle.go follows each engine through its loads, and a [Binding] keeps a node's job through them.
//   - Package order makes nodes take messages in the order in which they entered the chain.
//   - A hop follows one message from node to node. It carries the message's position, and puts it in a backlog when a node fails it.
//   - Where one [Stage] leads straight to another, whole batches pass between them without RuleGo.
//   - An [Inlet] is where a source's messages enter a chain.
package rulehost
