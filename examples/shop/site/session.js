// Every page runs this, so that whichever is open when Temper is back sends what was left.
import key from "./key.js";
import { start } from "./loader.js";

export const temper = start({ url: "/t", key });

/** Who is signed in, for a browser that refuses cookies. */
let remembered = "";

/** Tells Temper who is signed in now, and gives their name or "". The cookie stands for a real shop's session, which all tabs share. */
export function identify() {
  const cookie = document.cookie.match(/(?:^|; )customer=([^;]*)/);
  const customer = cookie ? decodeURIComponent(cookie[1]) : remembered;
  if (customer) temper.login(customer);
  else temper.logout();
  return customer;
}

/** @param {string} name The customer's, or "" for nobody. */
export function setCustomer(name) {
  document.cookie = `customer=${encodeURIComponent(name)}; path=/; samesite=lax`;
  remembered = document.cookie.includes("customer=") ? "" : name;
}

identify();
