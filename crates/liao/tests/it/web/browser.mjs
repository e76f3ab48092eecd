// Drives headless Chromium for browser.rs: one JSON command in, one JSON answer out, on a line each.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

const PATIENCE_MS = 60_000;
const tools = process.env.LIAO_TEST_TOOLS ?? join(homedir(), ".cache/liao-test-tools");
const { chromium } = createRequire(join(tools, "index.js"))("playwright-core");

const names = ["chromium", "chromium-browser", "google-chrome"];
const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => names.map((name) => join(folder, name)))
  .find(existsSync);
if (!executablePath) throw new Error("the browser tests need chromium on PATH");

// No name resolves, so the browser reaches nothing but the test's own server.
const args = ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath, args, timeout: 120_000 });
const page = await browser.newPage({
  locale: process.argv[2],
  viewport: { width: 1360, height: 860 },
  permissions: ["clipboard-read", "clipboard-write"],
});
page.setDefaultTimeout(PATIENCE_MS);

const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => {
  // The API says with 4xx that nobody is logged in, or that a plugin is off. Some tests restart liao.
  if (message.type() === "error" && !/status of 4\d\d|net::ERR_(CONNECTION|INCOMPLETE|EMPTY)/.test(message.text())) faults.push(message.text());
});
page.on("dialog", (dialog) => {
  if (dialog.type() !== "confirm") faults.push(`a dialog said: ${dialog.message()}`);
  return dialog.accept();
});

/** Waits until a control holds `wanted`. */
async function holds(selector, wanted) {
  const deadline = Date.now() + PATIENCE_MS;
  for (let found; (found = await page.locator(selector).inputValue()) !== wanted; await page.waitForTimeout(25)) {
    if (Date.now() > deadline) throw new Error(`it holds ${JSON.stringify(found)}`);
  }
}

const commands = {
  holds,
  reload: async () => void (await page.reload()),
  open: async (url) => void (await page.goto(url)),
  click: (selector) => page.locator(selector).click(),
  fill: (selector, text) => page.locator(selector).fill(text),
  key: (selector, key) => page.locator(selector).press(key),
  choose: (selector, value) => page.locator(selector).selectOption(value),
  upload: (selector, path) => page.locator(selector).setInputFiles(path),
  text: (selector) => page.locator(`${selector} >> visible=true`).first().innerText(),
  gone: (selector) => page.locator(selector).waitFor({ state: "hidden" }),
  evaluate: (script) => page.evaluate(script),
  view: (width, height, colorScheme) => page.setViewportSize({ width, height }).then(() => page.emulateMedia({ colorScheme })),
  screenshot: async (path) => void (await page.screenshot({ path, fullPage: true, animations: "disabled" })),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  const value = await commands[name](...values).catch(async (error) => {
    faults.push(error.message, `the page says: ${await page.locator("body").innerText()}`);
  });
  console.log(JSON.stringify({ value, faults: faults.splice(0) }));
}
await browser.close();
