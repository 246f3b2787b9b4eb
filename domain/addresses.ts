/** Which IP addresses a URL from a model or a user may reach. */
import { BlockList, isIP, isIPv6 } from "node:net";
import type { AddressRules } from "./settings/web";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

function toList(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const range of ranges) {
    const [address = "", prefix] = range.split("/");
    if (prefix === undefined) list.addAddress(address, familyOf(address));
    else list.addSubnet(address, Number(prefix), familyOf(address));
  }
  return list;
}

/** IANA's special-purpose ranges, and multicast. */
const SPECIAL_V4 = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
];

/** On a network with only IPv6, a gateway forwards this prefix to the IPv4 address in its last bits. */
const NAT64 = "64:ff9b::";
const behindNat64 = (range: string): string =>
  NAT64 + range.replace(/\d+$/, (bits) => `${96 + Number(bits)}`);

// A BlockList matches an IPv4-mapped address (::ffff:a.b.c.d) against its IPv4 rules.
const ROUTABLE = toList(["0.0.0.0/0", "2000::/3", `${NAT64}/96`]);
const SPECIAL = toList([
  ...SPECIAL_V4,
  ...SPECIAL_V4.map(behindNat64),
  "2001::/23",
  "2001:db8::/32",
  "2002::/16",
  "3fff::/20",
]);

export function isAllowedAddress(address: string, { allowPrivate, allowAddresses }: AddressRules): boolean {
  const isIn = (list: BlockList): boolean => list.check(address, familyOf(address));
  return allowPrivate || (isIn(ROUTABLE) && !isIn(SPECIAL)) || isIn(toList(allowAddresses));
}

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

export const describeRefusal = (url: URL): string =>
  `${url.hostname} is a private, loopback or reserved address. The settings can allow it with [web] allowAddresses.`;

/** What can be told without a look-up. */
export function isPlainlyRefused(url: URL, rules: AddressRules): boolean {
  const addresses = url.hostname === "localhost" ? ["127.0.0.1", "::1"] : [hostOf(url)];
  return addresses.every((address) => isIP(address) > 0 && !isAllowedAddress(address, rules));
}

/** `host` may have a port. No proxy can reach it, as its loopback is not ours. */
export const isThisHost = (host: string): boolean =>
  /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?$/i.test(host);
