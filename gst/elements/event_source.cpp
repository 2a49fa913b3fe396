// dspeventsrc
