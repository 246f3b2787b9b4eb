import { isIP } from "node:net";
import type { RequestHandler } from "express";
import { ButlerError } from "../../domain/errors";
import { isLoopback, type Settings } from "../../domain/settings";
import { preview } from "../../domain/text";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

const parse = (hostOrUrl: string): URL | null =>
  URL.parse(hostOrUrl.includes("://") ? hostOrUrl : `http://${hostOrUrl}`);

/**
 * A web page can send requests to a local server, and by rebinding its own name it can read the answers.
 * The first has a foreign Origin, and the second a foreign Host.
 */
export function refuseForeigners({ env, server }: Settings): RequestHandler {
  const own = [
    ...LOOPBACK,
    env.BUTLER_HOST.includes(":") ? `[${env.BUTLER_HOST}]` : env.BUTLER_HOST.toLowerCase(),
  ];
  const listed = server.allowedHosts.map(parse).filter((url) => url !== null);
  // A server on a network is also reached by addresses that it does not know. Only a name can be rebound.
  const isOurs = (name: string): boolean =>
    own.includes(name) ||
    listed.some(({ hostname }) => hostname === name) ||
    (!isLoopback(env.BUTLER_HOST) && isIP(name.replace(/^\[|]$/g, "")) > 0);
  const refuse = (header: "Host" | "Origin", value: string): ButlerError =>
    new ButlerError(
      header === "Host" ? "forbidden_host" : "forbidden_origin",
      `The ${header} "${preview(value)}" is not this server's. If it should be, add it to [server] allowedHosts.`,
    );

  return ({ headers: { host = "", origin } }, _response, next) => {
    const target = parse(host);
    if (!target || !isOurs(target.hostname)) throw refuse("Host", host);
    // With its port: a page on another port of this machine is someone else's too.
    const from = origin === undefined ? target : URL.parse(origin);
    if (![target, ...listed].some((url) => url.host === from?.host)) throw refuse("Origin", origin ?? "");
    next();
  };
}
