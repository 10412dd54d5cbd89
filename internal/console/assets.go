package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"
)

//go:embed assets
var assets embed.FS

// assetVersion changes with the styles or the script, so that browsers may cache both.
func assetVersion() string {
	hash := sha256.New()
	for _, name := range []string{"assets/console.css", "assets/console.js"} {
		content, err := assets.ReadFile(name)
		if err != nil {
			panic(err)
		}
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

func serveAsset(e echo.Context) error {
	content, err := fs.ReadFile(assets, "assets/"+e.Param("name"))
	if err != nil {
		return echo.ErrNotFound
	}
	e.Response().Header().Set("Cache-Control", "public, max-age=86400")
	return e.Blob(http.StatusOK, mime.TypeByExtension(path.Ext(e.Param("name"))), content)
}
