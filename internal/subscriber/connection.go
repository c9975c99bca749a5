package subscriber

import (
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"golang.org/x/crypto/bcrypt"
)

// Connection says how a new subscriber connects.
type Connection struct {
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
	// ServerConfig is set for an external server, which refuses the credential
	// until its operator has applied this.
	ServerConfig string `json:"server_config,omitempty"`
}

// Instructions returns the connection as a person should be told it.
func (c Connection) Instructions() string {
	text := fmt.Sprintf(`Subscriber %[2]s is the durable consumer %[5]s of %[4]s. The password is shown only now.

  export NATS_URL='%[1]s' NATS_USER=%[2]s NATS_PASSWORD=%[3]s
  nats consumer next %[4]s %[5]s
`, c.URL, c.User, c.Password, c.Stream, c.Consumer)
	if c.ServerConfig != "" {
		text += "\npaystate cannot add users to your own NATS servers. The credential works once you merge\n" +
			"this into the configuration of each, and restart it or reload it twice (a new account's\n" +
			"imports start only at the second reload):\n\n" + c.ServerConfig
	}
	return text
}

var serverConfig = template.Must(template.New("").Parse(`accounts {
  # PAYSTATE stands for the account that paystate itself connects to.
  PAYSTATE {
    exports: [
{{- range .Services}}
      {service: "{{.Subject}}", {{if .Streamed}}response_type: stream, {{end}}accounts: [{{$.Account}}]}
{{- end}}
      {service: "$JS.API.INFO", accounts: [{{.Account}}]}
    ]
  }
  # Keep this account apart: inside paystate's, no permissions make a user read-only.
  {{.Account}} {
    users: [{
      user: "{{.Name}}", password: "{{.PasswordHash}}"
      permissions: {publish: [{{range $i, $s := .Services}}{{if $i}}, {{end}}"{{$s.Subject}}"{{end}}]}
    }]
    imports: [
{{- range .Services}}
      {service: {account: PAYSTATE, subject: "{{.Subject}}"}}
{{- end}}
      # Never used, but without it the server answers that this account has no JetStream.
      {service: {account: PAYSTATE, subject: "$JS.API.INFO"}}
    ]
  }
}
`))

// userInfo matches the credentials in each URL of a list.
var userInfo = regexp.MustCompile(`(^|//|,)[^/,]*@`)

func (s Server) connection(g Grant, password string) (Connection, error) {
	c := Connection{URL: userInfo.ReplaceAllString(s.URL, "$1"), User: g.Name, Password: password, Stream: g.Stream, Consumer: g.Name}
	if !s.External {
		return c, nil
	}
	hashed, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return Connection{}, fmt.Errorf("hash the password: %w", err)
	}
	var config strings.Builder
	if err := serverConfig.Execute(&config, struct {
		Grant
		PasswordHash string
	}{g, string(hashed)}); err != nil {
		return Connection{}, fmt.Errorf("write the server's configuration: %w", err)
	}
	c.ServerConfig = config.String()
	return c, nil
}
