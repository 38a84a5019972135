import key from "./key.js";

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

// A static import would take the whole page down with it if an ad blocker stopped it.
const clientURL = "/t/temper.js";
/** @type {import("../../../internal/clients/webclient/temper.js").Client | undefined} */
const temper = await import(clientURL).then(({ connect }) => connect({ key }), () => undefined);

/** @param {string} name The customer's, or "" for nobody. */
function signIn(name) {
  sessionStorage.setItem("customer", name);
  element("customer").textContent = name;
  element("sign-in").hidden = name !== "";
  element("sign-out").hidden = name === "";
}

signIn(sessionStorage.getItem("customer") ?? "");
element("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(element("name").value);
  temper?.login(element("name").value);
};
element("sign-out").onsubmit = () => {
  signIn("");
  temper?.logout();
};
element("order").onsubmit = () => temper?.track("purchase", { value: 48 });

const usual = { label: "Buy now", colour: "#26221e" };
const assignment = await temper?.assign("buy-button", usual);
const { label, colour } = assignment?.value ?? usual;
element("buy").dataset.arm = assignment?.arm ?? "";
element("buy").textContent = label;
element("buy").style.background = colour;
element("buy").classList.remove("undecided");
