package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
)

const maxFileBytes = 1 << 20

// Load reads and checks the file at path.
func Load(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	cfg, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// Parse checks YAML text, takes each ${VAR} from the environment and fills in the defaults.
// Its error lists the problems with their places and never quotes a value, which may be a secret.
func Parse(text []byte) (*Config, error) {
	if len(text) > maxFileBytes {
		return nil, errors.New("the config is larger than 1 MiB")
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	var cfg Config
	d := newDecoder(root)
	d.decode(root, reflect.ValueOf(&cfg).Elem(), "")
	if d.err() == nil {
		d.checkConfig(&cfg)
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return &cfg, nil
}
