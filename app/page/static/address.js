// For an answer that cannot be a redirect: a reload or Back then opens this address, and sends no form again.
history.replaceState(null, "", document.currentScript.dataset.address);
