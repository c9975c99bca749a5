package rejected

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
)

// startCluster runs three servers in this process, and returns their URLs.
func startCluster(t *testing.T) (urls []string) {
	var ports []int
	var routes []string
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		ports, routes = append(ports, listener.Addr().(*net.TCPAddr).Port), append(routes, "nats://"+listener.Addr().String())
		must(t, listener.Close())
	}
	for i, port := range ports {
		node, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("node", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
			JetStream: true, StoreDir: t.TempDir(),
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: server.RoutesFromStr(strings.Join(routes, ",")),
		})
		must(t, err)
		node.Start()
		t.Cleanup(node.Shutdown)
		urls = append(urls, node.ClientURL())
	}
	return urls
}

func TestIngestsOnOneCluster(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, cfg: brokertest.Config(t)}
	r.cfg.Rejected.MaxSize.Bytes, r.cfg.Changes.MaxSize.Bytes, r.cfg.NATS.Replicas = 2*smallStream, smallStream, 3
	r.cfg.Sources = map[string]config.Source{"shop": source("suby", "shop-secret"), "store": source("suby", "store-secret")}
	var keepers []*Keeper
	for _, r.cfg.NATS.URL = range startCluster(t) {
		r.Store = New(brokertest.Connect(t, r.cfg))
		r.keeper = r.Keeper(func() *config.Config { return r.cfg })
		keepers = append(keepers, r.keeper)
	}
	r.keep(delivery("store", "suby", "rotated", "genuine"))
	var ingests sync.WaitGroup
	for _, keeper := range keepers {
		ingests.Go(func() { r.flood(keeper, 100, func(i int) Delivery { return junk("shop", i) }) })
	}
	ingests.Wait()
	r.accounted(301)

	r.cfg.Sources["store"] = source("suby", "rotated")
	r.equal(r.retry(Route{From: "store"}, 0), "store/genuine")
	r.equal(r.ids("store"))
}
