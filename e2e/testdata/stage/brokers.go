//go:build brokers

package main

import (
	"context"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/twmb/franz-go/pkg/kgo"
)

func addBrokers() {
	protocols["kafka"] = protocol{readKafka, writeKafka}
	protocols["pulsar"] = protocol{readPulsar, writePulsar}
	protocols["mqtt"] = protocol{readMQTT, writeMQTT}
}

func kafka(url string, options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(strings.TrimPrefix(url, "kafka://")))...))
}

func readKafka(url, topic string, handle func([]byte)) {
	client := kafka(url, kgo.ConsumeTopics(topic))
	go func() {
		for {
			client.PollFetches(context.Background()).EachRecord(func(r *kgo.Record) { handle(r.Value) })
		}
	}()
}

func writeKafka(url, topic string) func([]byte) {
	client := kafka(url, kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	return func(body []byte) {
		client.Produce(context.Background(), kgo.SliceRecord(body), func(_ *kgo.Record, err error) { check(err) })
	}
}

func readPulsar(url, topic string, handle func([]byte)) {
	client := must(pulsar.NewClient(pulsar.ClientOptions{URL: url}))
	consumer := must(client.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "stage"}))
	go func() {
		for m := range consumer.Chan() {
			handle(m.Payload())
			check(consumer.Ack(m))
		}
	}()
}

func writePulsar(url, topic string) func([]byte) {
	producer := must(must(pulsar.NewClient(pulsar.ClientOptions{URL: url})).CreateProducer(pulsar.ProducerOptions{Topic: topic}))
	return func(body []byte) {
		producer.SendAsync(context.Background(), &pulsar.ProducerMessage{Payload: body}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { check(err) })
	}
}

func await(token mqtt.Token) {
	<-token.Done()
	check(token.Error())
}

func connectMQTT(url string) mqtt.Client {
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker(url))
	await(client.Connect())
	return client
}

func readMQTT(url, topic string, handle func([]byte)) {
	await(connectMQTT(url).Subscribe(topic, 1, func(_ mqtt.Client, m mqtt.Message) { handle(m.Payload()) }))
}

func writeMQTT(url, topic string) func([]byte) {
	client := connectMQTT(url)
	return func(body []byte) { await(client.Publish(topic, 1, false, body)) }
}
