//go:build !brokers

package main

// addBrokers adds nothing, since the other clients take long to link.
func addBrokers() {}
