/** The console's files. They are public: the data comes through the REST API, with the user's key. */
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import express, { type Router } from "express";

const BUILT = join(dirname(require.resolve("durable-butler/package.json")), "dist", "web");

/** The nonce is for the style elements in which the component library writes its theme. */
const policy = (nonce: string): string =>
  [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");

export function serveConsole(): Router {
  return express
    .Router()
    .get("/", async (_request, response) => {
      const nonce = randomBytes(16).toString("base64");
      const page = await readFile(join(BUILT, "index.html"), "utf8");
      response
        .set({
          "content-security-policy": policy(nonce),
          "cache-control": "no-store",
          "referrer-policy": "same-origin",
          "x-content-type-options": "nosniff",
        })
        .send(page.replace("STYLE_NONCE", nonce));
    })
    .use(
      "/assets",
      express.static(join(BUILT, "assets"), { immutable: true, maxAge: "1y", redirect: false }),
    );
}
