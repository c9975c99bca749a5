package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLinksNoSQLite(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "paystate/eventlog") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for name := range strings.Lines(string(out)) {
		if strings.Contains(name, "sqlite") || strings.Contains(name, "paystate/projections") {
			t.Errorf("the public process links %s", name)
		}
	}
}
