import { identify, setCustomer, temper } from "./session.js";

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

const usual = { label: "Buy now", colour: "#26221e" };
/** @type {string | undefined} */
let shownTo;

/** Shows the customer and their arm. One who signs in may have another arm than the visitor had. */
async function show() {
  const customer = identify();
  if (customer === shownTo) return;
  shownTo = customer;
  element("customer").textContent = customer;
  element("sign-in").hidden = customer !== "";
  element("sign-out").hidden = customer === "";

  const { arm, value = usual } = await temper.assign("buy-button", usual);
  if (customer !== shownTo) return;
  element("buy").dataset.arm = arm ?? "";
  element("buy").textContent = value.label;
  element("buy").style.background = value.colour;
  element("buy").classList.remove("undecided");
}

/** @type {(event: Event, name: string) => void} */
const signIn = (event, name) => {
  event.preventDefault();
  setCustomer(name);
  show();
};
element("sign-in").onsubmit = (event) => signIn(event, element("name").value);
element("sign-out").onsubmit = (event) => signIn(event, "");
element("order").onsubmit = () => {
  identify();
  temper.track("purchase", { value: 48, currency: "EUR" });
};

// Another tab may have signed in or out meanwhile.
addEventListener("focus", show);
addEventListener("pageshow", show);
show();
