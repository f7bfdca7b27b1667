/** What to do in place of curl's flags that a copied command often has. */
const ADVICE: [flags: string[], advice: string][] = [
  [["--data-raw", "--data-binary", "--json"], "Use -d. A body that looks like JSON is sent as JSON."],
  [["-L", "--location", "--compressed", "-f", "--fail"], "Leave it out: dogged does that by default."],
  [["-k", "--insecure"], "To trust a server's own certificate, name it with --cacert."],
  [["-s", "-sS", "--silent"], "Use -q."],
  [["-m", "--max-time", "--connect-timeout"], "Use --timeout."],
  [["-O", "--remote-name"], "Use --save with a folder, such as --save files/"],
  [["-I", "--head"], "Use -X HEAD."],
  [["-A", "--user-agent", "-b", "--cookie"], "Use -H, as in -H 'Cookie: {env:COOKIE}'."],
  [["-x", "--proxy"], "Set https_proxy or http_proxy in the environment."],
];

export const adviceForCurlFlag = (flag: string): string | undefined =>
  ADVICE.find(([flags]) => flags.includes(flag))?.[1];
