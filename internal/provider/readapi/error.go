package readapi

import (
	"errors"
	"fmt"
	"net/http"
)

// Reason says why a provider gave no usable answer.
type Reason string

// The reasons.
const (
	NotFound    Reason = "not_found"
	Refused     Reason = "refused"     // the key is not accepted, so no call will do
	Forbidden   Reason = "forbidden"   // the key may not read this
	Rejected    Reason = "rejected"    // any other status that a retry would not mend
	Unsupported Reason = "unsupported" // 501
	Unavailable Reason = "unavailable" // no answer, 429 or 5xx, after retries
	Malformed   Reason = "malformed"
	Partial     Reason = "partial"     // a listing has more than could be had
	Unconfirmed Reason = "unconfirmed" // nothing says whether a listing has more
)

// Error is a call that gave no usable answer. It names the remedy, and quotes
// neither a key nor anything of the reply, which could repeat the key.
type Error struct {
	Reason Reason
	text   string
}

// Errorf returns an [*Error].
func Errorf(reason Reason, format string, args ...any) error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.text }

// ReasonOf returns the reason of an [*Error], and "" for any other error.
func ReasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}

// statusError explains a status other than success.
func (c *Caller) statusError(call string, status int) error {
	reason, remedy := Rejected, "check "+c.URLSetting
	switch {
	case status == http.StatusUnauthorized:
		reason, remedy = Refused, "the key was refused: correct "+c.KeySetting+", then reload paystate"
	case status == http.StatusForbidden:
		reason, remedy = Forbidden, "check "+c.KeySetting+", and that it is allowed to read this"
	case status == http.StatusNotFound, status == http.StatusGone:
		reason, remedy = NotFound, "check the id, and that "+c.KeySetting+" and "+c.URLSetting+" are those of this source's account and mode"
	case status == http.StatusNotImplemented:
		reason, remedy = Unsupported, "it does not serve this, so look it up in the provider's portal"
	case status == http.StatusTooManyRequests:
		reason, remedy = Unavailable, "lower rate_limit, and try again later"
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		reason, remedy = Unavailable, "try again later"
	case status < http.StatusBadRequest:
		remedy = "redirects are not followed: set " + c.URLSetting + " to the final address"
	}
	return Errorf(reason, "%s answered %d; %s", call, status, remedy)
}
