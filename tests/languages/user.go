package main

import (
	"errors"
	"fmt"
	"strings"

	"example/m"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func reason(err error) string { return strings.TrimPrefix(err.Error(), "trap: ") }

func failed[T any](_ T, err error) string { return reason(err) }

func instance() (own *m.Instance) {
	return must(m.New(m.Imports{EnvTwice: func(x int32, half float32) (int64, error) {
		switch x {
		case 0:
			return 0, errors.New("no zeros")
		case 1:
			return 0, own.Forever()
		case 2:
			return []int64{}[x], nil
		}
		return int64(float32(x)/half*100) + int64(must(own.Next())), nil
	}}))
}

func main() {
	if failed(m.New(m.Imports{})) != "nothing supplies the import env.twice" {
		panic("it needs no import")
	}
	a, b := instance(), instance()
	must(a.Next())
	fmt.Println(must(a.Next()), must(b.Next()), must(a.Answer()))
	fmt.Println(reason(a.PokeThenTrap()))
	fmt.Println(string(a.Memory()[8:13]), string(b.Memory()[8:13]), a.Memory()[65532])
	fmt.Println(must(a.Malloc(99)), must(a.Malloc(1)), len(a.Memory()))
	a.Memory()[6553599] = 254
	fmt.Println(must(a.Peek(6553599)), failed(b.Peek(65536)))
	fmt.Println(must(b.Ask(-4)), failed(b.Ask(0)))
	fmt.Println(failed(b.Ask(1)))
	first, second, third, _ := a.Split(-5)
	fmt.Println(first, second, third)
	fmt.Println(reason(a.Quit()), must(a.A()))
	defer func() {
		if recover() != nil {
			fmt.Println("the import's own")
		}
	}()
	_, _ = b.Ask(2)
}
