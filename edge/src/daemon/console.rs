//! The bounded queue of what the daemon prints. If nobody reads the output, events are dropped and no worker waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::report::Event;

const QUEUE_CAPACITY: usize = 4096;

pub struct Console {
    /// `None` ends the output.
    sender: SyncSender<Option<Event>>,
    dropped_count: AtomicUsize,
}

impl Console {
    pub fn open() -> (Arc<Self>, Receiver<Option<Event>>) {
        let (sender, receiver) = mpsc::sync_channel(QUEUE_CAPACITY);
        (Arc::new(Self { sender, dropped_count: AtomicUsize::new(0) }), receiver)
    }

    pub fn send(&self, event: Event) {
        if self.sender.try_send(Some(event)).is_err() {
            self.dropped_count.fetch_add(1, Relaxed);
        }
    }

    /// Ends [`Self::print_events`] after the queued events. Returns false if the queue is full.
    pub fn try_close(&self) -> bool {
        self.sender.try_send(None).is_ok()
    }

    pub fn print_events(&self, receiver: &Receiver<Option<Event>>, print: &mut dyn FnMut(Event)) {
        while let Ok(Some(event)) = receiver.recv() {
            print(event);
            let dropped_count = self.dropped_count.swap(0, Relaxed);
            if dropped_count > 0 {
                print(Event::Note(format!(
                    "The output was not read, so {dropped_count} lines are left out. Tagging was not affected."
                )));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_queue_drops_events_and_reports_their_count() {
        let (console, receiver) = Console::open();
        for _ in 0..QUEUE_CAPACITY + 7 {
            console.send(Event::Heard);
        }
        let mut printed = Vec::new();
        let mut is_closed = false;
        console.print_events(&receiver, &mut |event| {
            is_closed = is_closed || console.try_close();
            printed.push(event);
        });
        assert_eq!(printed.len(), QUEUE_CAPACITY + 1);
        assert!(matches!(&printed[1], Event::Note(note) if note.contains("7 lines are left out")));
    }
}
