package main

import (
	"context"
	"fmt"

	"payonce/internal/doctor"
)

type doctorCmd struct{ storeFlags }

func (c *doctorCmd) Run(ctx context.Context) error {
	built, err := c.tenants()
	if err != nil {
		return err
	}
	report, err := doctor.Examine(ctx, c.DatabaseURL, built)
	if err != nil {
		return err
	}
	if _, err := fmt.Printf("config\n  ok    %s is valid\n%s", c.Config, report); err != nil {
		return err
	}
	if report.Failures > 0 {
		return fmt.Errorf("%d of the checks failed", report.Failures)
	}
	return nil
}
