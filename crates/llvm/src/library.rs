//! A module that is kept, and read one symbol at a time.

use std::sync::Arc;

use wavesmith_ir::{Linkage, Symbol};

use crate::error::Result;
use crate::symbols::{Context, Reach};
use crate::syntax::name::Name;
use crate::syntax::outline::{Contents, Outline};
use crate::{Options, Output};

type OwnedContents = Contents<'static>;

self_cell::self_cell! {
    struct Owned {
        owner: OwnedContents,
        #[covariant]
        dependent: Outline,
    }
}

/// A module whose symbols have been found, and whose bodies have not been looked at.
pub struct Parsed(Owned);

impl Parsed {
    /// Bitcode is used where it lies.
    pub fn new(bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Result<Parsed> {
        let contents = match Contents::new((*bytes).as_ref()) {
            Contents::Text(text) => Contents::Text(text.into_owned().into()),
            _ => Contents::Shared(bytes.clone()),
        };
        Owned::try_new(contents, |contents| Outline::of(contents)).map(Parsed)
    }

    /// As [`read`](crate::read), but the constructors and destructors are only listed.
    pub fn read(&self, options: &Options) -> Result<Output> {
        crate::read_outline(self.0.borrow_dependent(), options, Reach::AllForLinking)
    }

    /// The index and the linkage of the definition that other modules know by this name.
    pub fn find(&self, name: &str) -> Result<Option<(usize, Linkage)>> {
        let outline = self.0.borrow_dependent();
        let Some(index) = outline.symbols.find(&Name::Text(name.into())) else { return Ok(None) };
        let linkage = outline.linkage(index)?;
        Ok(linkage.is_public().then_some((index, linkage)))
    }

    /// Reads one definition, and declares all that it names. Also gives the symbol that it became, or for an alias
    /// the symbol and the offset that it stands for. An unknown intrinsic is declared like a function.
    pub fn read_member(&self, index: usize) -> Result<(Output, Symbol, u64)> {
        let mut context = self.context(Reach::Member(index))?;
        let (symbol, offset) = context.request_member(index)?;
        Ok((context.finish()?, symbol, offset))
    }

    /// Lists the constructors and destructors, and declares them.
    pub fn read_lifetime_calls(&self) -> Result<Output> {
        let mut context = self.context(Reach::Nothing)?;
        context.list_lifetime_calls()?;
        context.finish()
    }

    fn context(&self, reach: Reach) -> Result<Context<'_>> {
        let mut context = Context::new(self.0.borrow_dependent(), true, reach);
        context.read_settings().map(|()| context)
    }
}
