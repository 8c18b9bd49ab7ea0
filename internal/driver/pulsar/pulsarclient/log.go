package pulsarclient

import (
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar/log"
)

// logger passes on the library's warnings with their cause, and drops the rest.
type logger struct {
	warn  func(string)
	cause error
}

func (l logger) SubLogger(log.Fields) log.Logger { return l }
func (l logger) WithFields(log.Fields) log.Entry { return l }
func (l logger) WithField(string, any) log.Entry { return l }
func (l logger) WithError(err error) log.Entry   { return logger{l.warn, err} }

func (logger) Debug(...any)          {}
func (logger) Info(...any)           {}
func (logger) Debugf(string, ...any) {}
func (logger) Infof(string, ...any)  {}

func (l logger) Error(args ...any)                 { l.Warn(args...) }
func (l logger) Errorf(format string, args ...any) { l.Warnf(format, args...) }
func (l logger) Warnf(format string, args ...any)  { l.Warn(fmt.Sprintf(format, args...)) }

func (l logger) Warn(args ...any) {
	text := fmt.Sprint(args...)
	if l.cause != nil {
		text += ": " + l.cause.Error()
	}
	l.warn(text)
}
