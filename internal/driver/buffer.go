package driver

// WorthKeeping reports whether a send's buffer may be used again. One that a large message
// has stretched may not, or in the end every send in flight would hold the largest size.
func WorthKeeping(buffer []byte) bool { return cap(buffer) <= 2*len(buffer)+1024 }
