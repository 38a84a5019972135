/** The client key, which the shop's server fills in. */
declare const key: string;
export default key;
