package memory

import (
	"archive/zip"
	"bytes"
	"embed"
	"io"
	"io/fs"
	"sync"
)

// The classes are checked in so that building perfrun needs no JDK. A test holds them to their source.
//
//go:generate javac --release 8 -g:none -d sampler/classes sampler/Sampler.java
//go:embed sampler/classes
var classes embed.FS

// samplerJar is the Java agent that samples a JVM from within.
var samplerJar = sync.OnceValues(func() ([]byte, error) {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(manifest, "Manifest-Version: 1.0\r\nPremain-Class: perfrun.Sampler\r\n\r\n"); err != nil {
		return nil, err
	}
	files, err := fs.Sub(classes, "sampler/classes")
	if err != nil {
		return nil, err
	}
	if err := archive.AddFS(files); err != nil {
		return nil, err
	}
	err = archive.Close()
	return jar.Bytes(), err
})
