/**
 * Which IP addresses a URL from a model or a user may reach. `ipaddr.js` knows the special ranges. Its HTTP agent,
 * `request-filtering-agent`, would refuse every IPv4 site on a network with only IPv6: see web-guard.test.ts.
 */
import { BlockList, isIP, isIPv6 } from "node:net";
import ipaddr from "ipaddr.js";
import type { AddressRules } from "./settings/web";

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** On a network with only IPv6, a gateway forwards this prefix to the IPv4 address in its last four bytes. */
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

function isPublic(address: ipaddr.IPv4 | ipaddr.IPv6): boolean {
  if (address.kind() === "ipv4") return address.range() === "unicast";
  if (address.range() === "ipv4Mapped" || address.match(NAT64))
    return isPublic(ipaddr.fromByteArray(address.toByteArray().slice(-4)));
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

export function isAllowedAddress(address: string, { allowPrivate, allowAddresses }: AddressRules): boolean {
  const allowed = new BlockList();
  for (const [start = "", prefix] of allowAddresses.map((range) => range.split("/"))) {
    if (prefix === undefined) allowed.addAddress(start, familyOf(start));
    else allowed.addSubnet(start, Number(prefix), familyOf(start));
  }
  if (allowPrivate || allowed.check(address, familyOf(address))) return true;
  // ipaddr.js takes the obsolete form ::a.b.c.d for ::ffff:a.b.c.d.
  return !/^::\d+\./.test(address) && isPublic(ipaddr.parse(address));
}

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

export const describeRefusal = (url: URL): string =>
  `${url.hostname} is a private, loopback or reserved address. The settings can allow it with [web] allowAddresses.`;

/** True if the URL can be refused with no DNS look-up. */
export function isPlainlyRefused(url: URL, rules: AddressRules): boolean {
  const addresses = url.hostname === "localhost" ? ["127.0.0.1", "::1"] : [hostOf(url)];
  return addresses.every((address) => isIP(address) > 0 && !isAllowedAddress(address, rules));
}

/** Whether `host`, with or without a port, is this machine. A proxy can't reach such a host. */
export const isThisHost = (host: string): boolean =>
  /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?$/i.test(host);
